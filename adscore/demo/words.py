"""The made-up words and ids of the synthetic studies: what is advertised, what people like, what they photograph."""

PRODUCTS = {
    "Clothing & Shoes": ("shirt", "Linen shirts", "Running shoes", "Rain jackets", "Wool jumpers", "Jeans"),
    "Automotive": ("car", "Winter tyres", "Car insurance", "Roof boxes", "Dash cameras", "Used cars"),
    "Baby Products": ("pram", "Pushchairs", "Soft nappies", "Baby monitors", "Cots", "Feeding bottles"),
    "Health & Beauty": ("bottle", "Face cream", "Vitamins", "Perfume", "Shampoo", "Sun lotion"),
    "Media": ("book", "Crime novels", "Vinyl records", "Box sets", "Audiobooks", "Film classics"),
    "Consumer Electronics": ("screen", "Televisions", "Headphones", "Tablets", "Cameras", "Speakers"),
    "Console & Video Games": ("gamepad", "Consoles", "Racing games", "Gamepads", "Puzzle games", "Headsets"),
    "DIY & Tools": ("hammer", "Power drills", "Tool kits", "Wall paint", "Ladders", "Workbenches"),
    "Garden & Outdoor Living": ("flower", "Rose bushes", "Lawn mowers", "Barbecues", "Seeds", "Hammocks"),
    "Grocery": ("apple", "Fruit boxes", "Fresh coffee", "Meal kits", "Farm cheese", "Dark chocolate"),
    "Kitchen & Home": ("mug", "Frying pans", "Blenders", "Coffee mugs", "Bed linen", "Table lamps"),
    "Betting": ("dice", "Football odds", "Poker nights", "Bingo rooms", "Lottery draws", "Horse racing"),
    "Jewellery & Watches": ("watch", "Steel watches", "Silver rings", "Necklaces", "Earrings", "Bracelets"),
    "Musical Instruments": ("note", "Guitars", "Digital pianos", "Drum kits", "Violins", "Microphones"),
    "Office Products": ("case", "Desk chairs", "Printer ink", "Notebooks", "Briefcases", "Standing desks"),
    "Pet Supplies": ("paw", "Dog food", "Cat trees", "Pet beds", "Aquariums", "Chew toys"),
    "Computer Software": ("window", "Antivirus", "Photo editors", "Cloud backup", "Tax software", "VPNs"),
    "Sports & Outdoors": ("tent", "Tents", "Road bikes", "Yoga mats", "Hiking boots", "Tennis rackets"),
    "Toys & Games": ("blocks", "Building blocks", "Board games", "Jigsaws", "Toy trains", "Kites"),
    "Dating Sites": ("heart", "Local singles", "Speed dating", "Matchmaking", "Date nights", "Video dates"),
}
"""By category: its icon, then what its ads sell."""
CATEGORIES = tuple(PRODUCTS)

PITCHES = (
    "Save 30% this week",
    "Try it free for a month",
    "New for this season",
    "Rated five stars by customers",
    "The best prices, every day",
    "Hurry, the offer ends on Sunday",
    "Picked by our experts",
)

# Each item of a preference list, with what makes a person likelier to name it: a taste for a
# category, being a man or a woman, being young or old, or nothing.
PREFERENCES: dict[str, dict[str, str | None]] = {
    "websites": {f"{category} sites": category for category in CATEGORIES},
    "music": {"Classical": "old", "Jazz": "old", "Hip hop": "young", "Pop": "F", "Rock": None, "Folk": None},
    "movies": {"Action": "M", "Romance": "F", "Comedy": None, "Horror": "young", "Western": "old"},
    "tv": {"News": "old", "Sport": "M", "Drama": "F", "Cookery": "Kitchen & Home", "Quiz shows": None},
    "books": {"Mystery": None, "Science fiction": "M", "History": "old", "Fantasy": "young", "Poetry": None},
    "sports": {"Football": "M", "Dance": "F", "Hiking": "Sports & Outdoors", "Swimming": None},
    "pastime": {
        "Gaming": "Console & Video Games",
        "Gardening": "Garden & Outdoor Living",
        "Reading": "Media",
        "Travel": None,
    },
}

LIKED = {
    "sunset": "a warm sunset over the sea",
    "mountains": "hiking in the mountains",
    "beach": "summer holiday on the beach",
    "forest": "a quiet walk in the forest",
    "stars": "camping under the stars",
    "meadow": "spring flowers in a meadow",
    "skyline": "city lights on a night out",
    "snow": "the first snow of winter",
}
DISLIKED = {
    "storm": "a frightening storm at sea",
    "smog": "smog over the city",
    "rain": "another cold and rainy day",
    "drought": "drought and dead fields",
    "wildfire": "a forest on fire",
    "fog": "lost in thick fog",
}
"""The scenes of people's pictures, each with its caption."""

COUNTRIES = {"United States": 0.45, "United Kingdom": 0.33, "Canada": 0.14, "Australia": 0.08}
JOBS = {"Employee": 0.55, "Self-employed": 0.2, "Homemaker": 0.13, "Unemployed": 0.12}


def numbered_ids(prefix: str, count: int, digits: int) -> list[str]:
    """Make ids such as `U0001`.

    Args:
        prefix: What each starts with.
        count: How many to make.
        digits: The fewest digits that each has.
    """
    width = max(digits, len(str(count)))
    return [f"{prefix}{number:0{width}}" for number in range(1, count + 1)]
