"""The geoms. Each is also a whole layer, which takes the settings of its stat."""
