"""From `+` to one long frame, with the scales, legends and labels that it needs."""
