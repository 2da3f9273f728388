"""Team games: leagues, fixtures and ratings, shared by the sources and the prior."""
