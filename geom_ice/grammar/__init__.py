"""Fits the statistics into plotnine's build. The only code that leans on plotnine's internals."""
