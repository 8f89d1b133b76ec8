"""The rules. A `Tournament` is a file's keys, and a `Competition` is the same checked and numbered."""
