"""The catalog: a page that shows, tries and watches skills, and the data behind it."""
