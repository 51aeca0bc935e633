"""Answers built on curves: rankings, interactions, regions, clusters and refits."""
