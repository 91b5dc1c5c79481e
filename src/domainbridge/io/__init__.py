"""Files in, files out: readers of tables and image folders, writers of sheets, and data sets."""
