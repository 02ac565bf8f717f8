"""Bundles that judge a subject's whole history so far, as Nisa and Muhammad (2021) do."""
