// Applies the chosen theme. A classic script, so that it runs before the first paint.
if (localStorage.getItem("theme")) document.documentElement.dataset.theme = localStorage.getItem("theme");
