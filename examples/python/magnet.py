"""Finds the temperature at which a simulated magnet loses its magnetism."""

import numpy as np

import kernelcast as kc


@kc.kernel
def magnetism(temperature, seed, size=32, sweeps=2000):
    """The Ising model: a grid of spins that like to agree with their neighbours."""
    np.random.seed(seed)
    spins = np.ones((size, size), np.int8)
    total = 0.0
    for _ in range(sweeps):
        for i in range(size):
            for j in range(size):
                around = spins[i - 1, j] + spins[(i + 1) % size, j]
                around += spins[i, j - 1] + spins[i, (j + 1) % size]
                if np.random.random() < np.exp(-2 * spins[i, j] * around / temperature):
                    spins[i, j] = -spins[i, j]
        total += abs(spins.sum())
    return total / (sweeps * spins.size)


temperatures = np.linspace(1.6, 3.0, 15)
seeds = np.arange(len(temperatures))

with kc.Client() as client:
    sweep = client.map(magnetism, temperatures, seeds)
    print("temperature  magnetism")
    for temperature, strength in zip(temperatures, sweep.result(), strict=True):
        print(f"{temperature:11.1f}  {strength:.2f} {'#' * round(50 * strength)}")
    print("In theory, an endless grid loses it all at 2.27.")
    print(f"Compiling took {sweep.timing.compile:.2f} s, and running {sweep.timing.run:.2f} s.")
