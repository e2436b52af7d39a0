/** The layouts that ad platforms and data pipelines write. Other spellings of a column's name are in aliases.ts. */
import type { Profile } from '../../../records/profile.ts';

/**
 * A file has a layout if it has any one of its `columns`, where "A + B" needs both. A pair in `map` applies only if the
 * file has its columns, and `divide` only if the costs are whole numbers, since a warehouse may have divided already.
 */
export interface BuiltInProfile extends Profile {
  platform?: string;
  /** Text in a title that also shows the layout. */
  title?: string;
  /** COLUMN=VALUE pairs that mark a row to be left out. */
  exclude?: string[];
}

const list = (items: string): string[] => items.split('|').map((item) => item.trim());
const translate = (field: string, rules: string): string[] => list(rules).map((rule) => `${field}:${rule}`);

/** The first profile that fits decides the platform. Every profile of that platform, or of none, then applies if it fits. */
export const PROFILES: BuiltInProfile[] = [
  {
    name: 'Airbyte',
    columns: ['_airbyte_extracted_at'],
    versionColumn: '_airbyte_extracted_at',
  },
  {
    name: 'Airbyte, before Destinations V2',
    columns: ['_airbyte_emitted_at'],
    versionColumn: '_airbyte_emitted_at',
  },
  { name: 'Stitch and other Singer targets', columns: ['_sdc_batched_at'], versionColumn: '_sdc_batched_at' },
  {
    // Fivetran marks deleted rows and, in history mode, replaced ones. Each warehouse spells true and false in its own way.
    name: 'Fivetran',
    columns: list('_fivetran_deleted | _fivetran_active'),
    exclude: list(`_fivetran_deleted=true | _fivetran_deleted=t | _fivetran_deleted=1
      | _fivetran_active=false | _fivetran_active=f | _fivetran_active=0`),
  },
  {
    name: 'Google Ads change history',
    platform: 'google',
    columns: ['Date & time + Changes'],
    map: ['target=Changes', 'action=Changes', 'old_value=Changes', 'new_value=Changes', 'target_id=Changes'].concat(
      'event_id=Date & time+Ad group+Changes',
      'event_id=Date & time+Changes',
    ),
    exclude: ['Campaign='],
    translate: [
      ...translate(
        'target',
        `*negative*=exclusion | *keyword*=tag | *audience*=tag | *budget*=budget | *bid adjustment*=position
         | *asset*=ad | *ad group*=ad_group | * ad *=ad | * ads *=ad | *campaign*=unit | *=other`,
      ),
      ...translate(
        'action',
        `Status changed * to paused=pause | Status changed * to removed=delete | Status changed * to *=resume
         | * paused=pause | * enabled=resume | * active=resume | * added=add | * created=add | * removed=delete
         | *=change`,
      ),
      ...translate('old_value', '*amount* from * to *=$3 | *CPC*ed from * to *=$3 | *='),
      ...translate('new_value', '*amount* from * to *=$4 | *CPC*ed from * to *=$4 | *='),
      ...translate('target_id', '*exact match*=exact | *phrase match*=phrase | *broad match*=broad | *='),
      // The details under a change's first line can be of any length.
      'event_id:*=$1',
    ],
  },
  {
    // The console's reports name their campaigns and have no ids, so the name is the better link to them.
    name: 'Amazon Ads history with names',
    platform: 'amazon',
    columns: ['eventSourceId + metadata'],
    map: ['unit_id=campaignId+metadata'],
    translate: translate('unit_id', '*"campaignName":"*"*=$2 | * / *=$1 | * /=$1'),
  },
  {
    name: 'Amazon Ads history',
    platform: 'amazon',
    columns: ['eventSourceType + eventSourceId'],
    map: list(`target=eventSourceType+type | action=type+to | old_value=type+from | new_value=type+to
      | target_id=eventSourceId | event_id=time+eventSourceId+type`),
    exclude: ['isSystemEvent=true', 'type=IN_BUDGET'],
    translate: [
      ...translate(
        'target',
        `*BUDGET*=budget | *PLACEMENT*=position | NEGATIVE*=exclusion | CAMPAIGN*=unit | *BID_AMOUNT=tag
         | AD_GROUP*=ad_group | AD /*=ad | *KEYWORD*=tag | *TARGET*=tag | *=other`,
      ),
      ...translate('action', '* / PAUSED=pause | * / ENABLED=resume | * / ARCHIVED=delete | CREATED*=add | *=change'),
      ...translate('old_value', '*_AMOUNT / *=$2 | *='),
      ...translate('new_value', '*_AMOUNT / *=$2 | *='),
    ],
  },
  {
    name: 'AdWords API',
    platform: 'google',
    columns: [],
    title: '_PERFORMANCE_REPORT',
    divide: ['cost=1000000'],
  },
  // Fivetran calls a table's own key "id".
  { name: 'Google Ads campaign_stats', platform: 'google', columns: ['base_campaign + id'], map: ['unit_id=id'] },
  { name: 'Google Ads API', platform: 'google', columns: ['cost_micros'] },
  {
    name: 'Snapchat API',
    platform: 'snapchat',
    columns: ['swipes + spend'],
    map: ['date=start_time', 'unit_id=campaign_id', 'unit_id=id'],
    divide: ['1000000'],
  },
  { name: 'Snapchat', platform: 'snapchat', columns: ['Swipe Ups'] },
  {
    name: 'Reddit API',
    platform: 'reddit',
    columns: list('app_install_metrics_spend | ecpm + cpc + spend + campaign_id | ecpm + spend + account_id'),
    divide: ['cost=1000000'],
  },
  { name: 'X API', platform: 'x', columns: ['billed_charge_local_micro'] },
  {
    name: 'Meta',
    platform: 'meta',
    columns:
      list(`Reporting starts | Amount spent | date_stop | inline_link_clicks | Ausgegebener Betrag | Montant dépensé
      | Importe gastado | Valor usado | Valor gasto | Importo speso | 消化金額 | 已花费金额 | 花费金额 | 花費金額
      | Сумма затрат | 지출 금액`),
  },
  {
    name: 'LinkedIn API',
    platform: 'linkedin',
    columns: ['costInLocalCurrency'],
    map: ['date=start_date', 'unit_id=sponsoredCampaign'],
  },
  { name: 'LinkedIn', platform: 'linkedin', columns: list('Start Date (in UTC) | Total spent') },
  {
    name: 'Pinterest',
    platform: 'pinterest',
    columns: list('Spend in account currency | Pin clicks | spend_in_micro_dollar | spend_in_dollar'),
  },
  {
    name: 'TikTok',
    platform: 'tiktok',
    columns:
      list(`By Day | stat_time_day | stat_time_hour | Clicks (destination) | CTR (destination) | クリック（誘導先）
      | 点击量（目标页面） | 推广系列名称 | 消費額`),
  },
  {
    name: 'Amazon Ads',
    platform: 'amazon',
    columns: list(`Portfolio name | 7 Day Total Sales | 14 Day Total Sales | Click-Thru Rate (CTR) | sales7d | sales14d
      | campaign_budget_currency_code`),
  },
  {
    name: 'Microsoft Advertising',
    platform: 'microsoft',
    columns: list('Gregorian date | TimePeriod | Account number | Ad distribution'),
  },
  {
    name: 'Yandex Direct',
    platform: 'yandex',
    columns: list('AdNetworkType | CriterionType | LocationOfPresenceName | № Кампании'),
  },
  {
    name: 'Apple Ads campaign_report',
    platform: 'apple',
    columns: ['local_spend_amount + id'],
    map: ['unit_id=campaign_id', 'unit_id=id'],
  },
  { name: 'Apple Ads', platform: 'apple', columns: list('Taps | local_spend_amount') },
  { name: 'Spotify', platform: 'spotify', columns: list('Ad played to: 25% | Streams') },
  { name: 'Naver', platform: 'naver', columns: list('총비용(VAT포함) | 총비용(VAT제외) | 일별 + 총비용') },
  {
    name: 'Google Ads',
    platform: 'google',
    columns: list(`Impr. | Currency code | Cost / conv. | Währungscode | Code de la devise | Código de moneda
      | Código da moeda | 通貨コード | 货币代码 | 貨幣代碼`),
  },
];
