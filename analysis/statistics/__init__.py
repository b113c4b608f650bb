"""One module per family of statistics. Each takes judgements and returns numbers, never prose."""
