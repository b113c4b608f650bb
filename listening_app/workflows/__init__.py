"""One module per job that spans the engine, the analysis and a study."""
