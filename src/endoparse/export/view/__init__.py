"""What a report says to a person.

`report_view.build_view` makes every decision about wording, rounding and what is shown. The HTML
report, the PDF, the web page, the terminal and the HL7 and FHIR summaries only lay its result out.
"""
