"""Servers, fakes and builders that several test folders share."""
