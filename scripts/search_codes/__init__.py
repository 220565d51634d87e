"""The search that writes qsb_pettingzoo/theory/classical/codes.npz."""
