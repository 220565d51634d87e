"""Classical codes, the plans that are made of them, and their ceilings."""
