"""Text and pages.

`wording`, `tables` and `cluster_text` format plain numbers and tables for every layer. The other modules lay
out whole results, for a terminal or as an offline page.
"""
