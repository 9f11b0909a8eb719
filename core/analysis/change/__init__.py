"""How a surface moved between two scans, judged against how much two labellings of one brain differ."""
