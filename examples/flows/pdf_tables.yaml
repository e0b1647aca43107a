name: pdf_tables
description: Copy the tables of a PDF into a spreadsheet, one sheet for each.
input:
  type: object
  properties:
    file: {type: object, x-file: true, description: The PDF.}
    name: {type: string, default: tables.xlsx, description: The spreadsheet's name.}
  required: [file]
steps:
  - id: pdf
    skill: read_pdf
    input: {file: "{{ $.input.file }}", tables: true}
  - id: sheet
    skill: write_sheet
    input:
      name: "{{ $.input.name }}"
      sheets: {$each: "{{ $.pdf.pages }}", $give: "{{ $.item.tables }}", $flatten: true}
output:
  file: "{{ $.sheet.file }}"
  page_count: "{{ $.pdf.page_count }}"
  next_offset: "{{ $.pdf.next_offset }}"
