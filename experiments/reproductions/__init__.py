"""One module for each `invmdp reproduce NAME`, each with a `CASES` table."""
