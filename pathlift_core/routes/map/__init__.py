"""The route map: its keyframes and graph, in memory and on disk."""
