"""Marker genes of published cell states."""

# The human CD8 T-cell states of Andreatta et al. 2024, as `sf.tl.label_by_markers` takes them.
CD8_T_MARKERS = {
    "naive-like": {"positive": ["LEF1", "CCR7", "TCF7", "SELL"], "negative": ["TOX", "CXCL13"]},
    "effector-memory": ["GZMK", "CXCR3"],
    "TEMRA": ["FCGR3A", "CX3CR1", "FGFBP2"],
    "precursor-exhausted": ["XCL1", "XCL2", "TOX", "GNG4", "CD200"],
    "exhausted": ["TOX", "PDCD1", "LAG3", "TIGIT", "HAVCR2"],
    "MAIT": ["TRAV1-2", "SLC4A10"],
}
