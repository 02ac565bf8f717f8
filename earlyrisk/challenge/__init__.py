"""A client for the eRisk and MentalRiskES servers, and a local server to rehearse with."""
