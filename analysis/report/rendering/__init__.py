"""Output formats: HTML, CSV, Markdown, LaTeX, Word and image files. Computes no statistic."""
