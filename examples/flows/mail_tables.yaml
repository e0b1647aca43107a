name: mail_tables
description: Mail the tables of a PDF as a spreadsheet, once a person has approved.
input:
  type: object
  properties:
    file: {type: object, x-file: true, description: The PDF.}
    to: {type: array, items: {type: string}, minItems: 1, description: Recipients.}
    subject: {type: string, default: Tables from the report}
  required: [file, to]
steps:
  - id: pdf
    skill: read_pdf
    input: {file: "{{ $.input.file }}", tables: true}
  - id: sheet
    skill: write_sheet
    input:
      name: tables.xlsx
      sheets: {$each: "{{ $.pdf.pages }}", $give: "{{ $.item.tables }}", $flatten: true}
  - id: mail
    skill: send_email
    approval: true
    input:
      to: "{{ $.input.to }}"
      subject: "{{ $.input.subject }}"
      body: Attached are the tables of pages 1 to {{ $.pdf.pages[-1].number }}, out of {{ $.pdf.page_count }}.
      attachments: ["{{ $.sheet.file }}"]
output:
  message_id: "{{ $.mail.message_id }}"
