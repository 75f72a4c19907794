"""Running a kernel on views: any function, an elementwise operation, or a reduction."""
