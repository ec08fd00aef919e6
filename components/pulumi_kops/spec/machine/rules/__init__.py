"""The checks of machine settings that span more than one value."""
