"""The limits of a game whose fields are listed; docs/theory.md has the method and its proof."""
