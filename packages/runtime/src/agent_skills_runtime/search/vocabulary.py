"""Words that say nothing of a task, and the English for Chinese words that often name one."""

import re

_ENGLISH_FILLERS = """
a about all also am an and any are as at be been but by can could did do does for from had has have help how i if in
into is it its like me my need of on or our please should so some than that the their them then there these they this
those to us want was we were what when where which who will with would you your
"""
_CHINESE_FILLERS = (
    "请问 帮我 给我 我想 我要 一下 一个 这个 那个 怎么样 怎么 如何 什么 可以 需要 是否 的 了 吗 呢 吧 把 我"
)
_GLOSSARY = """
weather 天气 天氣|forecast 预报 預報|temperature 温度 气温 溫度|rain 下雨 降雨|snow 下雪|wind 风速|humidity 湿度
email 邮件 郵件 邮箱 电邮|send 发送 發送 发给 寄给|message 消息 短信 訊息|notify 通知|attachment 附件|recipient 收件人
reply 回复|chat 聊天|phone 电话 手机|contact 联系人|file 文件 檔案|document 文档|folder 文件夹 目录|text 文本 文字 正文
spreadsheet 电子表格 工作表 工作簿|table 表格 数据表|report 报告 报表|image 图片 图像 圖片|photo 照片|video 视频 影片
audio 音频|speech 语音|music 音乐 歌曲|chart 图表|page 页面|webpage 网页 網頁|website 网站|url 网址 链接|article 文章
request 请求|api 接口|network 网络|server 服务器|database 数据库 資料庫|data 数据 資料|query 查询 查詢|record 记录
column 字段|schema 表结构|log 日志|code 代码|repository 仓库|deploy 部署|test 测试|error 错误|status 状态|config 配置
read 读取 阅读 讀取|write 写入|create 创建 新建|add 添加 新增|insert 插入|update 更新 修改|delete 删除 刪除|copy 复制
move 移动|save 保存|list 列出 列表|search 搜索 查找 搜尋|get 获取|fetch 抓取|download 下载|upload 上传|export 导出
import 导入|extract 提取|parse 解析|convert 转换 换算|merge 合并|split 拆分|compress 压缩|sort 排序|filter 筛选 过滤
compare 比较|check 检查|validate 验证|execute 执行 运行|cancel 取消|generate 生成|analyze 分析|statistics 统计
calculate 计算 計算|translate 翻译 翻譯|summarize 总结 摘要|recommend 推荐|encrypt 加密|decrypt 解密|print 打印
time 时间 几点|date 日期|timezone 时区|calendar 日历 日程|meeting 会议|reminder 提醒|task 任务 待办|note 笔记
today 今天|tomorrow 明天|current 当前 现在|history 历史|city 城市|address 地址|location 位置|map 地图|route 路线 导航
distance 距离|flight 航班 机票|train 火车|hotel 酒店|restaurant 餐厅|travel 旅行 旅游|book 预订|recipe 菜谱|news 新闻
movie 电影|game 游戏|stock 股票 股价|currency 货币 汇率|price 价格|payment 支付 付款|refund 退款|invoice 发票
order 订单|product 商品 产品|inventory 库存|shipping 快递 物流|customer 客户|user 用户|account 账户 账号|password 密码
employee 员工|contract 合同|language 语言|chinese 中文|english 英文 英语|number 数字|unit 单位|content 内容
"""

ENGLISH_FILLERS = frozenset(_ENGLISH_FILLERS.split())
CHINESE_FILLERS = _CHINESE_FILLERS.split()
GLOSSARY = {
    chinese: english
    for english, *spellings in map(str.split, re.split(r"[|\n]", _GLOSSARY.strip()))
    for chinese in spellings
}
