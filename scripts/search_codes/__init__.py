"""The search that writes qsb_pettingzoo/theory/codes.npz."""
