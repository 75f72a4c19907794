"""Pure values: layouts, dtypes and errors."""
