"""Speed measurements. See README.md in this folder."""
