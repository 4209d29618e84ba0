"""A summary in the words and drawings that the printed pages and the web page lay out."""
