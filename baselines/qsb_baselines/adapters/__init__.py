"""The game as Stable-Baselines3 takes it: vector environments and input features."""
