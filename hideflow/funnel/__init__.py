"""The privacy funnel: merge values of X so that I(S;Y) falls while I(X;Y) stays at least T."""
