#include "log/search/languages.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "log/search/words.hpp"

namespace confab {
namespace {

/// Split as a query is, so a phrase without spaces stands for its pairs of characters.
class WordList {
 public:
  explicit WordList(std::string_view text) {
    split_words(text, TextKind::query, [this](const Word& word) {
      words_.emplace(word.folded);
      return true;
    });
  }

  [[nodiscard]] bool has(std::string_view word) const { return words_.contains(word); }

 private:
  std::set<std::string, std::less<>> words_;
};

const auto& spaced_languages() {
  static const std::array lists{
      WordList("aber als am an auch auf aus bei bin bis bist da das dass dem den denn der des dich die dir du ein eine "
               "einem einen einer er es für habe haben hast hat hatte ich ihr im in ist ja kann kannst mal mein meine "
               "meinem meinen meiner meines mich mir mit nach nicht noch oder schon sein sich sie sind so um und uns "
               "unser unsere vom von wann war waren warum was welche welchem welchen welcher welches wem wen wer wie "
               "wir wird wo woher wohin zu zum zur"),
      WordList("a al como con cual cuales cuando cuanto cuantos de del donde el ella en era es esa ese eso esta estaba "
               "este esto fue ha hay he la las le lo los me mi mis muy no nos nuestra nuestro o para pero por que "
               "quien se si son soy su sus te tengo tiene tu un una y ya yo"),
      WordList("à ai as au aux avec c ça ce cela ces cette combien comment d dans de des du elle en est et était il "
               "ils j je l la le les lui m ma mais me mes moi mon n ne nos notre nous on ou par pas pour pourquoi qu "
               "quand que quel quelle quelles quels qui quoi s sa se ses son sont suis sur t te tu un une vous y"),
      WordList("a al alla che chi ci come con cosa da dei del della di dove e era gli ha ho i il in io l la le lo ma "
               "mi mia mie miei mio non per perché qual quale quando quanto quello questo si sono su ti tu un una"),
      WordList("a ao as com como da das de do dos e ela ele em era essa esse está eu foi isso mais mas me meu meus "
               "minha minhas na não no o onde os ou para por qual quando quanto que quem se sou tem tenho um uma você"),
      WordList("aan als ben bij dat de die dit een en er had heb heeft het hij hoe ik in is je maar me met mij mijn "
               "naar niet of om ook op te van voor waar waarom wanneer was wat we welk welke wie ze zijn"),
      WordList("а бы был была были было в вы где для до его её есть же за и из к как какая какие какой когда кто куда "
               "ли меня мне моего моей мои мой мою моя мы на не но о он она они от по почему с сколько ты у что это я"),
  };
  return lists;
}

}  // namespace

std::set<std::string> function_words_among(std::span<const std::string> words) {
  static const WordList unspaced(
      "我的 你的 我们的 是什么时候 叫什么 什么的 怎么样 为什么 在哪里 在哪儿 哪个 是多少 是谁 那是 这是 那个 这个 请问 "
      "告诉我 还记得 提醒我 私の 僕の は何ですか はどこですか はいつですか でしたか でしたっけ ましたか ますか それは "
      "これは 教えて 覚えて 언제 어디 무엇 뭐야 뭐예요 제 내 그게 그건");
  std::set<std::string> most;
  for (const WordList& language : spaced_languages()) {
    std::set<std::string> found;
    for (const std::string& word : words) {
      if (language.has(word)) found.insert(word);
    }
    // A single one is no sign of a language.
    if (found.size() > std::max<std::size_t>(most.size(), 1)) most = std::move(found);
  }
  for (const std::string& word : words) {
    if (unspaced.has(word)) most.insert(word);
  }
  return most;
}

bool is_pleasantry(std::string_view word) {
  static const WordList words(
      "afternoon ah alright amazing appreciate appreciated awesome brilliant bye care cheers cool evening exactly "
      "excellent fine good goodbye goodnight got great ha haha hahaha hello helpful helps hey hi hm hmm indeed k kk "
      "later lol lot lots lovely morning nah nice night no nope noted np oh ok okay perfect please problem really "
      "right see sense sorry sounds sure thank thanks thx ty understood welcome well wonderful worries wow yay yeah "
      "yep yes yo yup "
      "alles bitte dank danke dankeschön dir genau gut gute guten hallo ja klar morgen nacht nein prima schön sehr "
      "super tag tschüss vielen abend "
      "adiós bien buenas buenos claro días gracias hola muchas noches perfecto sí tardes vale "
      "accord beaucoup bonjour bonne bonsoir d merci non nuit oui parfait revoir salut "
      "bene buonasera buongiorno ciao grazie mille perfetto prego va "
      "boa bom dia muito noite obrigada obrigado oi olá sim tchau valeu bedankt dankjewel doei hoi nee "
      "благодарю большое да доброе добрый здравствуйте ладно нет ок пока привет спасибо утро хорошо "
      "cześć dziękuję dzięki hej kiitos merhaba tack tak takk teşekkürler дякую شكرا مرحبا תודה שלום धन्यवाद नमस्ते "
      "谢谢你 谢谢您 謝謝你 多谢 非常感谢 你好 您好 好的 好 嗯嗯 嗯 是的 再见 再見 早上好 晚安 明白了 知道了 哈哈 "
      "どうもありがとうございます ありがとうございました こんにちは こんばんは おはようございます おやすみなさい はい "
      "いいえ うん 了解です わかりました さようなら 감사합니다 고맙습니다 고마워요 안녕하세요 네 응 ขอบคุณครับ สวัสดีค่ะ");
  const bool is_emoji =
      word.starts_with("\xF0\x9F") || (word.size() >= 3 && word.front() == '\xE2' && word[1] < '\xB0');
  return is_emoji || words.has(word);
}

bool opens_question(std::string_view word) {
  static const WordList words(
      "am are can could did do does how hows is remind was were what whats when where wheres which who whom whos "
      "whose why wann warum welche welcher welches wer wie wo cuál cuándo cuánto dónde quién combien comment "
      "pourquoi quand quel quelle chi dove quale quando onde qual quem hoe waar wanneer wat welke где как какая какой "
      "когда кто почему сколько что");
  return words.has(word);
}

bool makes_question(std::string_view word) {
  static const WordList words("什么 什麼 怎么 哪里 哪儿 哪个 多少 是谁 すか たか っけ どこ 언제 어디 무엇 뭐야 뭐예");
  return words.has(word) || word.ends_with("吗");
}

bool calls_to_mind(std::string_view word) {
  static const WordList words(
      "forget forgot forgotten recall recap remember remind erinnere erinnerst vergessen acuerdas olvidé recuerdas "
      "recuérdame oublié rappelle rappelles souviens ricordami ricordi lembra lembre herinner забыл забыла напомни "
      "помнишь 记得 記得 提醒 忘了 覚え 忘れ 기억");
  return words.has(word);
}

bool points_back(std::string_view word) {
  static const WordList words(
      "else he her him his it its she that their them then there these they this those das dort er es ihn sie allí "
      "ella eso ça cela elle il quello isso ele ela dat hij его она он они там это 那是 那个 这个 他是 她是 それ その "
      "そこ 그게 그건");
  return words.has(word);
}

bool opens_follow_up(std::string_view word) {
  static const WordList words("and but or aber und y pero et mais e ma mas maar а и");
  return words.has(word);
}

bool is_first_person(std::string_view word) {
  static const WordList words(
      "i mine my myself our we ich mein meine meinem meinen meiner meines unser unsere wir mi mis yo j je ma mes mon "
      "notre mia mio eu meu minha ik mijn меня моего моей мой мою моя я 私の 私は 僕の 제 내");
  return words.has(word) || word.starts_with("我");
}

}  // namespace confab
