"""The peers, a module each. All of them load as a `contender.Contender`."""
