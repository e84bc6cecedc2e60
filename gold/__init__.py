"""Human-rated word pairs: the catalog, the file reader, alignment across languages."""
