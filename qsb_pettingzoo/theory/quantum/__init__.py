"""What entangled players can win, with qubits or with boxes."""
