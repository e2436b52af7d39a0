/** The names that ad platforms give to their columns, in the languages that they export in. */

/**
 * For each role that a column can have, its groups of aliases, best first. A group has "|" between its aliases.
 * Letter case, accents, spaces, punctuation and the currency of a money column make no difference.
 * A role's own name always counts, so it is not repeated here.
 */
export const COLUMN_ALIASES: Record<string, string[]> = {
  date: [
    `Day | By Day | Gregorian date | TimePeriod | Time period | Report date | stat_time_day | stat_time_hour | Date (UTC) | Days
     | stat_date | date_day
     | Tag | Datum | Jour | Día | Fecha | Data | Giorno | Dag | Dzień | Gün | Tarih | День | Дата | Tanggal | Ngày
     | 日 | 日付 | 日期 | 天 | 单日 | 天數 | 按天 | 일 | 날짜 | 일별 | 일자 | 日別`,
    'Time | Timestamp | Date hour',
  ],
  /** With no column for the day, a row's period is its day when it starts and ends on the same one. */
  period_start: [
    `Reporting starts | Start Date (in UTC) | date_start | Berichtsstart | Berichtsbeginn | Beginn der Berichterstattung
     | Début des rapports | Inicio del informe | Início dos relatórios | Inizio dei report | レポート開始日
     | 报告开始日期 | 分析報告開始 | Дата начала отчетности | 보고 시작`,
  ],
  period_end: [
    'Reporting ends | End Date (in UTC) | date_stop | Berichtsende | Fin des rapports | レポート終了日 | 报告结束日期 | 보고 종료',
  ],
  /** A file that has one of these and no day is weekly, monthly or quarterly. */
  long_period: [
    `Week | Month | Quarter | Week start | Week of | date_week | Woche | Monat | Semaine | Mois | Semana | Mes | Settimana | Mese
     | 週 | 月 | 周 | 月份 | Неделя | Месяц`,
  ],
  start_date: ['Start date'],
  end_date: ['Campaign end date | Planned end'],
  /** Meta gives the planned end of whatever a row is about, which may be only a part of the campaign. */
  row_ends: ['Ends | Termina | 終了日時'],
  time: ['Timestamp | Event time | Date time | Date'],

  campaign_id: [
    `Campaign ID | Kampagnen-ID | ID de la campagne | Identifiant de la campagne | ID de la campaña | ID de campaña
     | Identificador de la campaña | ID da campanha | Identificação da campanha | ID campagna | キャンペーン ID
     | 广告系列 ID | 广告系列编号 | 推广系列 ID | 廣告活動 ID | 行銷活動編號 | № Кампании | ID кампании | 캠페인 ID`,
  ],
  campaign_name: [
    `Campaign name | Kampagnenname | Name der Kampagne | Nom de la campagne | Nombre de la campaña | Nombre de campaña
     | Nome da campanha | Nome della campagna | Nome campagna | Campagnenaam | キャンペーン名 | 广告系列名称
     | 推广系列名称 | 系列名称 | 广告活动名称 | 行銷活動名稱 | Название кампании | 캠페인 이름`,
    `Campaign | Campaigns | Kampagne | Campagne | Campaña | Campanha | Campagna | Kampania | Kampanya | キャンペーン
     | 广告系列 | 广告活动 | 廣告活動 | Кампания | 캠페인`,
  ],
  /** Ad groups and ads are the units of a file that names no campaign. */
  campaign_part: [
    'Ad group ID | Ad set ID | Ad squad ID | 広告セットID | 広告グループID | 광고 세트 ID | 广告组 ID',
    `Ad group | Ad group name | Ad set name | Anzeigengruppe | Anzeigengruppenname | Name der Anzeigengruppe
     | Groupe d'annonces | Nom de l'ensemble de publicités | Grupo de anuncios | Nombre del conjunto de anuncios
     | Nome do conjunto de anúncios | 広告グループ | 広告セット名 | 广告组 | 广告组名称 | 廣告組合名稱 | 広告グループ名
     | 광고 세트 이름 | 광고그룹 | Ad squad name`,
    'Ad ID | Creative ID | Line item ID | promoted_tweet_id | 広告ID | 광고 ID',
    `Ad name | Anzeigenname | Nom de la publicité | Nombre del anuncio | Nome do anúncio | 広告の名前 | 広告名 | 广告名称
     | 廣告名稱 | 광고 이름`,
  ],
  keyword: ['Keyword ID | Keyword text | Search keyword | Search term | Customer search term | Targeting'],
  advertiser_id: [
    `Account ID | Ad account ID | Customer ID | Account number | Identificador de la cuenta
     | Identificação da conta | アカウントID | 账户 ID | 계정 ID`,
  ],
  advertiser_name: [
    `Account name | Ad account name | Account | Advertiser | Kontoname | Nom du compte | Nombre de la cuenta
     | Nome da conta | アカウント名 | 帐户名称 | 账户名称 | 帳號名稱 | 계정 이름 | customer_descriptive_name`,
  ],
  category: [
    'Campaign type | Kampagnentyp | Type de campagne | Tipo de campaña | Tipo de campanha | キャンペーン タイプ | 广告系列类型',
  ],
  /** In a file that blends several platforms, this says which one a row is from. */
  platform: [
    `Ad platform | Channel | Ad channel | Network | Ad network | Publisher | Source | Data source | Media source | Media
     | Plattform | Kanal | Plateforme | Plataforma | Canal | 媒体`,
  ],
  currency: [
    `Currency code | Account currency | Währung | Währungscode | Devise | Code de la devise | Divisa | Moneda
     | Código de moneda | Moeda | Código da moeda | Valuta | 通貨 | 通貨コード | 货币 | 货币代码 | 幣別 | 貨幣代碼 | Валюта
     | 통화 | local_spend_currency | campaign_budget_currency_code | customer_currency_code
     | Ad account currency | Advertiser currency`,
  ],
  /** A manager account's report repeats each amount in one currency, beside the account's own. */
  converted_currency: ['Converted currency code | Code der umgerechneten Währung'],
  converted_cost: ['Cost (Converted currency) | Kosten (umgerechnete Währung)'],
  converted_revenue: ['Conv. value (Converted currency)'],
  rate: ['Exchange rate | FX rate | Wechselkurs | Kurs | Taux | Taux de change | Tipo de cambio'],

  cost: [
    `Spend | Amount spent | Total spent | Total spend | Total cost | Ad spend | Spent | Costs | Spend in account currency
     | cost_micros | spend_micros | spend_in_micro_dollar | spend_in_dollar | costInLocalCurrency | localSpend
     | Kosten | Ausgegebener Betrag | Ausgaben | Coût | Montant dépensé | Dépenses | Coste | Costo | Importe gastado
     | Gasto | Custo | Valor usado | Valor gasto | Montante gasto | Importo speso | Besteed bedrag | Koszt | Maliyet
     | 費用 | 消化金額 | コスト | 広告費 | 费用 | 已花费金额 | 花费金额 | 花费 | 消耗 | 花費金額 | Расход | Стоимость
     | Сумма затрат | 비용 | 지출 금액 | 총비용 | 총비용(VAT포함) | 총비용(VAT제외) | 消費額 | ご利用金額
     | billed_charge_local_micro | local_spend_amount`,
    'Cost (Converted currency) | Kosten (umgerechnete Währung) | Billable spend | Media cost',
    'Media cost (Advertiser currency)',
  ],
  impressions: [
    `Impr. | Impression | Paid impressions | Impressionen | Impresiones | Impressões | Impressioni | 表示回数 | インプレッション
     | インプレッション数 | 展示次数 | 展示量 | 曝光次數 | Показы | 노출수 | 노출 | impression_1`,
  ],
  clicks: [
    `Link clicks | Clicks (destination) | Pin clicks | Taps | Swipe Ups | Klicks | Link-Klicks | Clics | Clics sur un lien
     | Clics en el enlace | Cliques | Cliques no link | Clic | Clic sul link | クリック数 | リンクのクリック | リンククリック
     | クリック（誘導先） | 点击次数 | 点击量 | 点击量（目标页面） | 链接点击量 | 點擊 | 連結點擊次數 | Клики | 클릭수
     | 링크 클릭 | inline_link_clicks | swipes | clickthrough_1`,
    `Clicks (all) | Klicks (alle) | Clics (tous) | Clics (todos) | Cliques (todos) | Clic (tutti) | クリック(すべて)
     | 点击量（全部） | 點擊次數（全部） | 클릭(전체) | クリック`,
  ],
  /** Meta's "Results" is left out: it counts purchases for one campaign and impressions for the next. */
  conversions: [
    `Conv. | Conversiones | Conversões | Conversioni | コンバージョン | コンバージョン数 | 转化次数 | 转化量
     | 轉換 | Конверсии | 전환수 | Conversion | external_website_conversions`,
    `Purchases | Website purchases | Purchases (shop) | Complete payment | Total conversions (Checkout) | Orders
     | 7 Day Total Orders (#) | 14 Day Total Orders (#) | purchases7d | purchases14d | Käufe | Website-Käufe | Achats
     | Compras | Acquisti | 購入 | 购物次数 | 購買次數 | 구매 | conversion_purchases`,
    'Total conversions | Leads',
  ],
  revenue: [
    `Conv. value | Conversion value | conversions_value | Total conv. value | Total conversion value
     | Purchases conversion value | Purchase conversion value | Website purchases conversion value | Purchase value
     | Total complete payment value | Gross revenue (shop) | Total order value (Checkout) | Attributed revenue
     | 7 Day Total Sales | 14 Day Total Sales | sales7d | sales14d | Sales | Conv.-Wert | Conversion-Wert
     | Valeur de conv. | Valeur de conversion des achats | Valor de conv. | Valor conv. | Valor de conversión de compras
     | Valor de conversão da compra | Valore conv. | コンバージョン値 | コンバージョン価値 | コンバージョンの価値 | 購入のコンバージョン値
     | 转化价值 | 购物转化价值 | 轉換價值 | 購買轉換值 | Доход | 구매 전환값 | 전환매출액 | conversion_purchases_value
     | conversion_value_in_local_currency | total_conversions_value_in_micro_dollar | total_purchase_value`,
  ],
  carts: [
    `Adds to cart | Add to cart | Total conversions (Add to cart) | Ajouts au panier | Artículos agregados al carrito
     | Adições ao carrinho | 加入购物车次数 | 加到購物車次數`,
  ],
  favorites: ['Adds to wishlist | Saves | Favourites'],
};

/** The ad platforms, by how users and the cells of a blended file name them. */
export const PLATFORM_PATTERNS = {
  google: /google|adwords|youtube/,
  meta: /^meta|^fb|facebook|instagram/,
  microsoft: /microsoft|^bing/,
  x: /^x$|^xads|twitter/,
  tiktok: /tiktok/,
  linkedin: /linkedin/,
  pinterest: /pinterest/,
  snapchat: /snap/,
  reddit: /reddit/,
  amazon: /amazon/,
  apple: /apple/,
  spotify: /spotify/,
  yandex: /yandex/,
  naver: /naver/,
  criteo: /criteo/,
  taboola: /taboola/,
  outbrain: /outbrain/,
};

/** The words that label a row of totals. */
export const TOTAL_LABELS = `Total|Totals|Grand total|Subtotal|Sum|Summary|Gesamt|Gesamtsumme|Summe|Insgesamt|Totale|Totaux|Totales|Totaal|Total geral|Total général|Итого|Всего|合計|総計|合计|总计|總計|총계|합계`;
