"""Reading and writing views, and moving data in and out."""
