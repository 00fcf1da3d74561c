"""What `auto` works out before it trains: a neighbour graph, guessed labels and a plan."""
