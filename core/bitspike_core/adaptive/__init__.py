"""The default measure: a switching mixture of KT experts for data that drifts and repeats."""
