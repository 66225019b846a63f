"""The model of style: how much likelier two sides are if one person wrote both than if two people did."""
