"""The comparison with peers. beside_peers.py runs it."""
