"""Facts to plant in a history, each with a question about it. A model wrote them, and labelled their kinds."""

# The question repeats some of the fact's words, as a person would, often in another form.
SHARED_WORDS = [
    ("I am allergic to penicillin, it gives me a rash.", "Which medicine am I allergic to?"),
    ("The spare key is under the garden gnome.", "Where did I hide the spare key?"),
    ("My sister Inés lives in Valparaíso now.", "Where does Ines live?"),
    ("Our wedding anniversary is on the ninth of May.", "When is my anniversary?"),
    ("The wifi password at the cabin is heron42.", "What is the cabin's wifi password?"),
    ("I parked the car on level three, row F.", "Where is my car parked?"),
    ("My dentist is Dr. Okafor on Mill Street.", "Who is my dentist?"),
    ("The boiler was last serviced in October.", "When did we service the boiler?"),
    ("My passport expires in March 2029.", "When does the passport expire?"),
    ("Tom takes his coffee black with two sugars.", "How does Tom like his coffee?"),
    ("The best croissants are at Café Mirabelle.", "Which cafe has good croissants?"),
    ("I lent my drill to the neighbour upstairs.", "Who has my drill?"),
    ("My daughter has swimming lessons on Thursdays.", "Which day does my daughter swim?"),
    ("The rent goes up to 940 euros in January.", "How much will the rent be?"),
    ("I wear size 43 in running shoes.", "What is my shoe size?"),
    ("We adopted a greyhound and named her Biscuit.", "What is the name of our greyhound?"),
    ("My thesis supervisor is Professor Lindqvist.", "Who supervises my thesis?"),
    ("The train to Ghent leaves at 7:12.", "When is the Ghent train?"),
    ("Grandma's soup needs smoked paprika and no cream.", "What goes in grandma's soup?"),
    ("The bicycle lock combination is 2718.", "How do I open the lock of my bicycle?"),
    ("我的猫叫馒头，今年三岁。", "我的猫叫什么名字？"),
    ("来月、京都の旅館を予約しました。", "旅館の予約はどこですか？"),
    ("제 생일은 십일월 삼일입니다.", "제 생일이 언제죠?"),
    ("Meine Steuernummer steht im blauen Ordner.", "Wo finde ich die Steuernummer?"),
]

# The question has none of the fact's telling words.
OTHER_WORDS = [
    ("I stopped eating meat last spring.", "Am I a vegetarian?"),
    ("I drive an old Volvo estate.", "What vehicle do I own?"),
    ("Heights make me dizzy and sick.", "Do I have any phobias?"),
    ("I teach chemistry at a secondary school.", "What is my job?"),
    ("We moved to Tromsø two winters ago.", "Which city is my home?"),
    ("I play the cello most evenings.", "What musical instrument have I got?"),
]
