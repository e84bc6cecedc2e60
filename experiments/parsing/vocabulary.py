"""The words by which a rating is known in many languages. A language model wrote these lists.

Each is a regular expression for lower-case text. A missing word loses a rating, and never gives a wrong one.
"""

import re


def _any_of(words: str) -> str:
    """In `words`, an underscore stands for a space."""
    return "(?:{})".format("|".join(word.replace("_", " ") for word in sorted(words.split(), key=len, reverse=True)))


# These may go on with any ending: "оцен" stands for оценка, оценю and so on.
_RATING_STEMS = _any_of(r"""
    rating score answer similar related verdict result judge?ment estimate boxed
    concrete imageab valence arousal dominan potency familiar iconic strength entailment availab acquisition
    avalia pontua respost semelhan puntua calificaci valoraci respuest similitud semejanz évaluation réponse
    valutazion punteggi rispost somiglianz bewertung antwort ähnlichkeit einschätzung beoordeling antwoord gelijkenis
    betyg likhet vurdering bedømmelse lighed ocen ocjen odpowied podobieństw odgovor sličnost evaluare răspuns
    arvosana arvio vastaus samankaltaisuu hinnang sarnasus sgôr tebygrwydd ukadiriaji o['‘ʻ’]xshashlik benzerlik
    оцен ответ сходств схожест рейтинг постав đánh_giá tương_đồng
""")
_RATING_WORDS = _any_of(r"""
    nota note voto scor svar cijfer hinne vastus ateb alama jibu baho javob puan cevap điểm балл
    aoa size gender band overall final output response assistant value grade dirais diría daría direi darei
    sagen
""")
# These scripts have no spaces, or join particles to a word, or have vowel signs that end a word for a pattern.
_RATING_SIGNS = _any_of("""
    评分 評分 得分 分数 分數 打分 答案 回答 评级 相似度 相似性 相关度 相關度 具体性 认为 给 給 打 畀
    評価 点数 スコア 類似度 関連度 答え
    점수 평점 유사도 คะแนน คำตอบ ความคล้าย
    تقييم درجة إجابة جواب تشابه امتیاز نمره درجہ اسکور ریٹنگ דירוג ציון תשובה דמיון
    रेटिंग स्कोर उत्तर अंक गुण समानता રેટિંગ જવાબ ਰੇਟਿੰਗ ਜਵਾਬ மதிப்பீடு மதிப்பெண் பதில் రేటింగ్ స్కోరు సమాధానం
""")
RATING_LABEL = rf"(?:\b{_RATING_STEMS}\w*+|\b{_RATING_WORDS}\b|{_RATING_SIGNS})"
"""A word that announces a rating."""

IS = _any_of("""
    is es est ist è er är on este jest je là de di a un une eine een бы равна составляет
    为 為 是 係 は は約 는 은 คือ هو هي הוא
""")
"""What may stand between such a word and the number."""

POINTS = _any_of(r"""
    points? pontos? puntos? punt[io] punkt\w* punt(?:en)? poäng pistettä piste puncte bod\w* ball puan điểm балл\w*
    分 点 點 점 คะแนน درجات درجة نقاط נקודות अंक
""")
"""The unit that may follow a rating."""

POLITE_ENDING = _any_of("です でしょう 입니다 ครับ ค่ะ है आहे છે ਹੈ ہے")

COUNTED = _any_of(r"个 個 种 種 つ 개 가지 слов[ао] คำ từ wörter mots palabras parole woorden słowa")
"""What follows a number that counts things."""

OUT_OF = _any_of("out_of of de em sobre sur su von van av af ud_af na z od din trên из من از מתוך จาก")
"""As in "7 out of 10"."""

UP_TO = _any_of("to through a até al à bis tot till til do la đến до إلى الى تا עד ถึง से 到 至 から 에서")
"""As in "0 to 10"."""

ANOTHER_QUANTITY = _any_of(r"""
    confiden\w+ certainty probability difficulty confiança confianza confiance konfidenz уверенност\w 置信度 信頼度
""")
"""The name of a number that a model may give beside the rating."""

END_OF_THE_SCALE = _any_of(r"""
    \bm[aá]x(?:im\w+)?\b \bm[ií]n(?:imum|im[ao])?\b \bhighest \blowest \bhöchst
    \bмаксим \bминим 最高 最低 最大 满分 滿分 満点
""")
"""A word for the highest or the lowest possible rating."""

_RATING_KEY = re.compile(rf"{RATING_LABEL}(?: \w+)?$")
_OTHER_KEY = re.compile(rf"{ANOTHER_QUANTITY}|{END_OF_THE_SCALE}|reason|expla|justif|scale|count|words?\b|\bid\b")


def names_the_rating(key: str) -> bool:
    """Whether a JSON key, such as "similarity_score", says that its value is the rating."""
    key = key[:80].lower().replace("_", " ")
    return bool(_RATING_KEY.search(key)) and not _OTHER_KEY.search(key)
