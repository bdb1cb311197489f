"""Read documents and taxonomies from the files and tables that people have."""
