"""The limits of a game whose fields are listed; docs/proofs.md has the method and its proof."""
