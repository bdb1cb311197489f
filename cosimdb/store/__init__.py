"""The store on disk: write-once generations, each a DuckDB file and an HDF5 file."""
