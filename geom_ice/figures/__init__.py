"""Ready-made plots. Each is an ordinary `ggplot`, to add scales, themes and labels to."""
