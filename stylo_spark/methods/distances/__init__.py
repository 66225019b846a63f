"""The distances between texts and authors, and the trees and maps that they give."""
